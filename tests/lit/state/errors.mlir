// RUN: tflower-opt %s -split-input-file -verify-diagnostics -tf-promote-resources-to-args

func.func @main(%a: tensor<!tf_type.resource<tensor<f32>>>, %b: tensor<!tf_type.resource<tensor<f32>>>, %c: tensor<i1>) {
  // expected-error@+1 {{resource result #0 does not alias a single input}}
  %0 = "tf.IfRegion"(%c) ({
    "tf.Yield"(%a) : (tensor<!tf_type.resource<tensor<f32>>>) -> ()
  }, {
    "tf.Yield"(%b) : (tensor<!tf_type.resource<tensor<f32>>>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<!tf_type.resource<tensor<f32>>>
  return
}

// -----

func.func @main() -> tensor<f32> {
  %v = "tf.MlirLocalVarOp"() : () -> tensor<!tf_type.resource<tensor<f32>>>
  // expected-error@+1 {{before anything is assigned to it}}
  %0 = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
  return %0 : tensor<f32>
}

// -----

func.func @main(%x: tensor<f32>) {
  %a = "tf.VarHandleOp"() {shared_name = "a"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  "tf.AssignVariableOp"(%a, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
  func.call @peek() : () -> ()
  return
}
func.func private @peek() {
  // expected-error@+1 {{names the variable 'a', and so does @main; run -inline=all first}}
  %a = "tf.VarHandleOp"() {shared_name = "a"} : () -> tensor<!tf_type.resource<tensor<f32>>>
  return
}
