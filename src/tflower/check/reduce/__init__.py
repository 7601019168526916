"""`tflower reduce`: shrinks a program that fails."""
