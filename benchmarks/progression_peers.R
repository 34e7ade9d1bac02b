# The fastest R peer for each task, on one thread: Rscript progression_peers.R nested|forest TABLE.csv
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
x <- as.matrix(table[, -(1:2)])
y <- factor(table$outcome)
cpu <- function(work) sum(system.time(work)[1:2])

if (arguments[1] == "nested") {
  # The 341 forests that nestedcv grows, without caret's overhead.
  suppressMessages(library(randomForest))
  held_out <- function(train, test, mtry) predict(randomForest(x[train, ], y[train], mtry = mtry), x[test, ], "prob")
  deal <- function(rows) sample(rep_len(1:10, length(rows)))
  grid <- floor(seq(2, ncol(x), length.out = 3))
  outer <- deal(y)
  cat("randomForest", cpu(for (part in 1:11) {
    rows <- which(outer != part)
    inner <- deal(rows)
    for (fold in 1:10) for (mtry in grid) held_out(rows[inner != fold], rows[inner == fold], mtry)
    held_out(rows, which(outer == min(part, 10)), grid[2])
  }), "\n")
} else {
  library(ranger)
  cat("ranger", cpu(ranger(x = x, y = y, mtry = 20, num.threads = 1, oob.error = FALSE, verbose = FALSE)), "\n")
}
