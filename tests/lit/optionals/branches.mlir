// RUN: tflower-opt %s -tf-decompose-optionals --check-numerics | FileCheck %s

// An optional is its component, and a flag if the program asks whether it holds one.
// CHECK: %[[HELD:.*]]:2 = "tf.IfRegion"
// CHECK: "tf.Yield"(%arg1, %{{.*}}) : (tensor<2xf32>, tensor<i1>) -> ()
// CHECK: return %[[HELD]]#1
func.func @main(%c: tensor<i1>, %x: tensor<2xf32>) -> tensor<i1> {
  %held = "tf.IfRegion"(%c) ({
    %0 = "tf.OptionalFromValue"(%x) : (tensor<2xf32>) -> tensor<!tf_type.variant<tensor<2xf32>>>
    "tf.Yield"(%0) : (tensor<!tf_type.variant<tensor<2xf32>>>) -> ()
  }, {
    %0 = "tf.OptionalNone"() : () -> tensor<!tf_type.variant<tensor<2xf32>>>
    "tf.Yield"(%0) : (tensor<!tf_type.variant<tensor<2xf32>>>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<!tf_type.variant<tensor<2xf32>>>
  %has = "tf.OptionalHasValue"(%held) : (tensor<!tf_type.variant<tensor<2xf32>>>) -> tensor<i1>
  return %has : tensor<i1>
}
