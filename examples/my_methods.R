# Two plug-ins in R. From this folder:
#
# python -m simstudy +scenario=toeplitz +method.stepwise._target_=my_methods.R::stepwise

# A function takes the arguments that it names, and returns column indices or a mask.
stepwise <- function(Z, y, penalty = log(nrow(Z)), most = 20) {
  data <- data.frame(Z, y)
  columns <- names(data)[seq_len(ncol(Z))]
  fit <- step(lm(y ~ 1, data), reformulate(columns), k = penalty, steps = most, trace = 0)
  match(labels(terms(fit)), columns)
}

# Or it returns the fields of simstudy.Fit. This one is for +scenario=cox.
marginal_cox <- function(Z, y, event) {
  time <- survival::Surv(y, event)
  fits <- apply(Z, 2, function(z) coef(summary(survival::coxph(time ~ z))))
  list(p_values = fits[5, ], estimate = fits[1, ], std_error = fits[3, ])
}
attr(marginal_cox, "outcomes") <- "survival"
attr(marginal_cox, "ignores_error") <- TRUE
