// RUN: tflower-opt %s -tf-convert-to-stablehlo | FileCheck %s

// A result type that says less than the operands imply does not reach the output.
// CHECK: func.func @main(%arg0: tensor<3xf32>) -> tensor<3xf32>
// CHECK: "stablehlo.reduce_window"
// CHECK: }) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
func.func @main(%x: tensor<3xf32>) -> tensor<*xf32> {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %y = "tf.Cumsum"(%x, %axis) : (tensor<3xf32>, tensor<i32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
