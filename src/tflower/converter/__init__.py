"""From a model file to a file that runs, and what can be told of a model beforehand."""
