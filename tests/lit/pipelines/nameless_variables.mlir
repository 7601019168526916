// RUN: tflower-opt %s -verify-diagnostics --tf-lower-to-pure | FileCheck %s

// TF1 leaves shared_name empty, and means the node's name.
// CHECK: @main(%arg0: tensor<f32> {tf.resource_name = "bias"}, %arg1: tensor<f32> {tf.resource_name = "variable_0"})
func.func @main() -> tensor<f32> {
  %0 = "tf.VariableV2"() {shape = #tf_type.shape<>} : () -> tensor<!tf_type.f32ref> loc(fused["VariableV2:", "bias"])
  // expected-warning@+1 {{has no name, and is now 'variable_0'}}
  %1 = "tf.VariableV2"() {shape = #tf_type.shape<>} : () -> tensor<!tf_type.f32ref>
  %2 = "tf.Sub"(%0, %1) : (tensor<!tf_type.f32ref>, tensor<!tf_type.f32ref>) -> tensor<f32>
  return %2 : tensor<f32>
}
