// RUN: tflower-opt %s -tf-shape-inference='input-arg-shapes=2,?::4' | filecheck %s

// CHECK: @main(%arg0: tensor<2x3xf32>, %arg1: tensor<f32>, %arg2: tensor<4xf32>) -> tensor<2x3xf32>
func.func @main(%a: tensor<?x3xf32>, %b: tensor<*xf32>, %c: tensor<?xf32>) -> tensor<*xf32> {
  %sum = "tf.AddV2"(%a, %b) : (tensor<?x3xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %sum : tensor<*xf32>
}
