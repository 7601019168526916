// RUN: tflower-opt %s -verify-diagnostics --tf-lower-to-pure
// RUN: not tflower-opt %s --tf-decompose 2>&1 | FileCheck %s

// Every blocker is listed at once, with its node.
// CHECK: error: 'tf.Mystery' op works on state {{.*}} (node 'first')
// CHECK: error: 'tf.TensorListReserve' op {{.*}} max-elements=N (node 'second')
// expected-error@+1 {{variables %arg0; give their values with --example-inputs=FILE.npz}}
func.func @main(%v: tensor<!tf_type.resource>, %n: tensor<i32>) -> tensor<i32> {
  // expected-error@+1 {{is unknown; take it out of the program, or give it a rule}}
  "tf.Mystery"(%v) : (tensor<!tf_type.resource>) -> () loc("first")
  %shape = "tf.Const"() {value = dense<2> : tensor<1xi32>} : () -> tensor<1xi32>
  // expected-error@+1 {{unknown max element count}}
  %0 = "tf.TensorListReserve"(%shape, %n) : (tensor<1xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<2xf32>>> loc("second")
  %1 = "tf.TensorListLength"(%0) : (tensor<!tf_type.variant<tensor<2xf32>>>) -> tensor<i32>
  return %1 : tensor<i32>
}
