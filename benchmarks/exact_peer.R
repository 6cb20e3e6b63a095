# Times an R solver on the BIC problem in a CSV whose last column is the target.
# Prints the solver's name, its best seconds of several tries, and the chosen columns from 1.
table <- as.matrix(read.csv(commandArgs(TRUE)[1]))
x <- table[, -ncol(table)]
y <- table[, ncol(table)]

if (requireNamespace("lmSubsets", quietly = TRUE)) {
  name <- "lmSelect"
  solve <- function() which(unlist(lmSubsets::lmSelect_fit(cbind(1, x), y, include = 1)$subset[1, ])[-1])
} else {
  name <- "leaps"
  solve <- function() {
    fits <- summary(leaps::regsubsets(x, y, nvmax = ncol(x), really.big = TRUE))
    which(fits$which[which.min(fits$bic), -1])
  }
}

seconds <- c()
while (sum(seconds) < 2 && length(seconds) < 6) {
  started <- Sys.time()
  chosen <- solve()
  seconds <- c(seconds, as.numeric(Sys.time() - started, units = "secs"))
}
cat(name, min(seconds), chosen)
