"""The rule language, its matcher and its driver."""

from tflower.rewrite import stablehlo as stablehlo
from tflower.rewrite import tf as tf
