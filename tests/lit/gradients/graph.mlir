// RUN: tflower-opt %s --tf-gradients | FileCheck %s

// A backward op runs on the device of its forward op.
// CHECK-LABEL: func.func @main_grad
// CHECK: "tf.Cos"(%arg0) {device = "/CPU:0"}
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = tf_executor.graph {
    %y, %control = tf_executor.island wraps "tf.Sin"(%x) {device = "/CPU:0"} : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %y : tensor<f32>
  }
  return %0 : tensor<f32>
}
