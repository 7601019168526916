// RUN: tflower-opt %s --tf-decompose --check-numerics | FileCheck %s

// The gradient of a loop asks for the shape of a variable whose handle has lost its type.
// CHECK-LABEL: func.func @main
// CHECK-NOT: tf.VariableShape
// CHECK: return
func.func @main(%v: tensor<!tf_type.resource<tensor<2x3xf32>>>) -> tensor<*xi32> {
  %out = "tf.While"(%v) {cond = @never, body = @same, is_stateless = false} : (tensor<!tf_type.resource<tensor<2x3xf32>>>) -> tensor<!tf_type.resource>
  %shape = "tf.VariableShape"(%out) : (tensor<!tf_type.resource>) -> tensor<*xi32>
  return %shape : tensor<*xi32>
}

func.func private @never(%v: tensor<!tf_type.resource>) -> tensor<i1> {
  %no = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  return %no : tensor<i1>
}

func.func private @same(%v: tensor<!tf_type.resource>) -> tensor<!tf_type.resource> {
  return %v : tensor<!tf_type.resource>
}
