# The fastest R peer for each task, on one thread: Rscript progression_peers.R nested|forest FILE ROWS TREES
# FILE holds doubles, column after column; the first column is the outcome.
arguments <- commandArgs(trailingOnly = TRUE)
table <- matrix(readBin(arguments[2], "double", file.size(arguments[2]) / 8), nrow = as.integer(arguments[3]))
trees <- as.integer(arguments[4])
x <- table[, -1]
colnames(x) <- paste0("v", seq_len(ncol(x)))
y <- factor(table[, 1])
cpu <- function(work) sum(system.time(work)[1:2])

if (arguments[1] == "nested") {
  # The 341 forests that nestedcv grows, without caret's overhead.
  suppressMessages(library(randomForest))
  held_out <- function(train, test, mtry) {
    predict(randomForest(x[train, ], y[train], ntree = trees, mtry = mtry), x[test, ], "prob")
  }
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
  cat("ranger", cpu(ranger(
    x = x, y = y, num.trees = trees, mtry = 20, num.threads = 1, oob.error = FALSE, verbose = FALSE
  )), "\n")
}
