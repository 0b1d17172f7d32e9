description: Only score a finished data set with a classifier, and select by the score
steps:
  classify:
