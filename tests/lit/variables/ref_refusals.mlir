// RUN: tflower-opt %s -tf-refs-to-resources -verify-diagnostics

func.func @no_resource_form(%v: tensor<!tf_type.int32ref>) -> tensor<i32> {
  // expected-error @+1 {{makes or updates a ref variable, and has no form for resource variables}}
  %0 = "tf.CountUpTo"(%v) {limit = 3 : i64} : (tensor<!tf_type.int32ref>) -> tensor<i32>
  return %0 : tensor<i32>
}
