// RUN: tflower-opt %s -tf-lower-tf -verify-diagnostics | FileCheck %s

// As a constant, the zeros need an edge that ties them to their side of the Switch.
// CHECK: %[[NO:.*]], %{{.*}}, %{{.*}} = tf_executor.Switch
// CHECK-NEXT: %{{.*}}, %[[TIE:.*]] = tf_executor.island wraps "tf.Identity"(%[[NO]])
// CHECK-NEXT: tf_executor.island(%[[TIE]]) wraps "tf.Const"
func.func @main(%x: tensor<2xf32>, %p: tensor<i1>) -> tensor<2xf32> {
  %result = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : tensor<2xf32>
    %zeros, %c1 = tf_executor.island wraps "tf.ZerosLike"(%no) : (tensor<2xf32>) -> tensor<2xf32>
    %merged, %index, %c2 = tf_executor.Merge %zeros, %yes : tensor<2xf32>
    tf_executor.fetch %merged : tensor<2xf32>
  }
  return %result : tensor<2xf32>
}
