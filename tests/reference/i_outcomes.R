# Rscript i_outcomes.R, in this folder
library(survival)
d <- read.csv("i_data.csv")
tight <- glm.control(1e-12, 100)
fits <- list(
  tied = coxph(Surv(time, event) ~ a + b + c, d),
  untied = coxph(Surv(exact_time, event) ~ a + b + c, d),
  poisson = glm(count ~ a + b + c + offset(offset), poisson, d, control = tight),
  negative_binomial = MASS::glm.nb(count ~ a + b + c + offset(offset), d, control = tight),
  logistic = glm(case ~ a + b + c, binomial, d, control = tight)
)
rows <- list()
keep <- function(fit, what, values) rows[[length(rows) + 1]] <<- data.frame(fit, what, value = unname(values))
for (name in names(fits)) {
  fit <- fits[[name]]
  is_cox <- inherits(fit, "coxph")
  keep(name, "coef", coef(fit)[c("a", "b", "c")])
  keep(name, "se", sqrt(diag(vcov(fit)))[c("a", "b", "c")])
  keep(name, "score", if (is_cox) resid(fit, "martingale") else resid(fit, "working") * fit$weights)
  keep(name, "deviance_drop", if (is_cox) 2 * diff(fit$loglik) else fit$null.deviance - fit$deviance)
  if (is_cox) keep(name, "score_of_a", resid(fit, "score")[, "a"])
}
keep("negative_binomial", "dispersion", 1 / fits$negative_binomial$theta)
d$a[seq(1, 120, 7)] <- NA
alone <- coxph(Surv(time, event) ~ a + b, d)
keep("tied", "marginal", c(coef(alone)["a"], sqrt(vcov(alone)["a", "a"])))
write.csv(do.call(rbind, rows), "i_outcomes.csv", row.names = FALSE, quote = FALSE)
