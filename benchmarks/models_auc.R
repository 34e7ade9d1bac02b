# The AUC's bootstrap interval in pROC. Argument: a CSV file with the columns truth and score.
eyes <- read.csv(commandArgs(TRUE)[1])
invisible(loadNamespace("pROC"))
spent <- system.time({
  curve <- pROC::roc(eyes$truth, eyes$score, levels = c(0, 1), direction = "<")
  pROC::ci.auc(curve, method = "bootstrap", boot.n = 1000)
})
cat("pROC", spent[["user.self"]] + spent[["sys.self"]], "\n")
