"""The rule language, its matcher and its driver."""

from tflower.rewrite import tf as tf
