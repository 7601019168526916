"""`tflower check`: tests rules on instances of their own patterns."""
