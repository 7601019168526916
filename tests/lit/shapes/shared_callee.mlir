// RUN: tflower-opt %s -tf-shape-inference -verify-diagnostics | filecheck %s

func.func @main(%a: tensor<2x3xf32>, %b: tensor<5x3xf32>) {
  %0 = "tf.PartitionedCall"(%a) {f = @shared} : (tensor<2x3xf32>) -> tensor<*xf32>
  %1 = "tf.PartitionedCall"(%b) {f = @shared} : (tensor<5x3xf32>) -> tensor<*xf32>
  return
}
// CHECK: @shared(%arg0: tensor<?x3xf32>) -> tensor<?x3xf32>
// expected-warning @+1 {{the callers of @shared pass different types}}
func.func private @shared(%x: tensor<*xf32>) -> tensor<*xf32> {
  return %x : tensor<*xf32>
}
