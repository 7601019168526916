// RUN: tflower-opt %s -tf-shape-inference | filecheck %s

// Writes give the element shape, but the list still reports the one that it was made with.
// CHECK: %[[STATED:.*]] = "tf.Const"() <{value = dense<[-1, 3]>
// CHECK: "tf.TensorListReserve"{{.*}} -> tensor<!tf_type.variant<tensor<7x3xf32>>>
// CHECK: return %{{.*}}, %[[STATED]] : tensor<7x3xf32>, tensor<2xi32>
func.func @main(%item: tensor<7x3xf32>, %n: tensor<i32>, %i: tensor<i32>) -> (tensor<*xf32>, tensor<*xi32>) {
  %stated = "tf.Const"() {value = dense<[-1, 3]> : tensor<2xi32>} : () -> tensor<2xi32>
  %empty = "tf.TensorListReserve"(%stated, %n) : (tensor<2xi32>, tensor<i32>) -> tensor<!tf_type.variant<tensor<*xf32>>>
  %list = "tf.TensorListSetItem"(%empty, %i, %item) : (tensor<!tf_type.variant<tensor<*xf32>>>, tensor<i32>, tensor<7x3xf32>) -> tensor<!tf_type.variant>
  %got = "tf.TensorListGetItem"(%list, %i, %stated) : (tensor<!tf_type.variant>, tensor<i32>, tensor<2xi32>) -> tensor<*xf32>
  %shape = "tf.TensorListElementShape"(%list) : (tensor<!tf_type.variant>) -> tensor<*xi32>
  return %got, %shape : tensor<*xf32>, tensor<*xi32>
}
