# Writes j_susie.csv: for susie and then susie_auto, each column's probability, its coefficient,
# and the number of its credible set (a sum of powers of 2, since sets can overlap).
library(susieR)
data <- as.matrix(read.csv("j_data.csv", header = FALSE))
y <- data[, 1]
X <- data[, 2:25]
columns <- function(fit) {
  sets <- sapply(fit$sets$cs, function(set) seq_len(ncol(X)) %in% set)
  cbind(fit$pip, coef(fit)[-1] * sd(y), sets %*% 2^(seq_len(ncol(sets)) - 1))
}
# susie_auto starts its new effects at a variance of 1, whatever the units of y.
both <- cbind(columns(susie(X, y / sd(y))), columns(susie_auto(X, y / sd(y))))
write.table(signif(both, 9), "j_susie.csv", sep = ",", row.names = FALSE, col.names = FALSE)
