// RUN: tflower-opt %s -tf-shape-inference | filecheck %s

// A value that grows in a loop loses that dimension, and only that one.
// CHECK: func @main({{.*}}) -> (tensor<?x3xf32>, tensor<2x3xf32>)
func.func @main(%x: tensor<2x3xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %r:2 = "tf.While"(%x, %x) {cond = @cond, body = @body, is_stateless = false} : (tensor<2x3xf32>, tensor<2x3xf32>) -> (tensor<*xf32>, tensor<*xf32>)
  return %r#0, %r#1 : tensor<*xf32>, tensor<*xf32>
}
// CHECK: @cond(%arg0: tensor<?x3xf32>, %arg1: tensor<2x3xf32>)
func.func private @cond(%grown: tensor<*xf32>, %rows: tensor<*xf32>) -> tensor<i1> {
  %go = "tf.Unknown"() : () -> tensor<i1>
  return %go : tensor<i1>
}
// CHECK: @body(%arg0: tensor<?x3xf32>, %arg1: tensor<2x3xf32>) -> (tensor<?x3xf32>, tensor<2x3xf32>)
func.func private @body(%grown: tensor<*xf32>, %rows: tensor<*xf32>) -> (tensor<*xf32>, tensor<*xf32>) {
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %more = "tf.ConcatV2"(%grown, %rows, %axis) : (tensor<*xf32>, tensor<*xf32>, tensor<i32>) -> tensor<*xf32>
  return %more, %rows : tensor<*xf32>, tensor<*xf32>
}
