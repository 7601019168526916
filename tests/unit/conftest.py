import os

# On some processors TensorFlow swaps in oneDNN's kernels, which differ in corners.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
