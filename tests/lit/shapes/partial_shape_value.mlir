// RUN: tflower-opt %s -tf-shape-inference | filecheck %s

// A shape that is only partly known still gives the dimensions that are.
// CHECK: func @main({{.*}}) -> tensor<?x12xf32>
func.func @main(%x: tensor<?x3x4xf32>) -> tensor<*xf32> {
  %shape = "tf.Shape"(%x) : (tensor<?x3x4xf32>) -> tensor<?xi32>
  %dims:3 = "tf.Unpack"(%shape) {axis = 0 : i64} : (tensor<?xi32>) -> (tensor<*xi32>, tensor<*xi32>, tensor<*xi32>)
  %area = "tf.Mul"(%dims#1, %dims#2) : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
  %flat = "tf.Pack"(%dims#0, %area) {axis = 0 : i64} : (tensor<*xi32>, tensor<*xi32>) -> tensor<*xi32>
  %y = "tf.Reshape"(%x, %flat) : (tensor<?x3x4xf32>, tensor<*xi32>) -> tensor<*xf32>
  return %y : tensor<*xf32>
}
