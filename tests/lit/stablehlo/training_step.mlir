// RUN: tflower-opt %s --tf-lower-to-stablehlo | FileCheck %s

// A variable becomes an argument and a result. Attributes that only TensorFlow reads are dropped.
// CHECK-LABEL: func.func @main(%arg0: tensor<2xf32>, %arg1: tensor<2xf32> {tf.aliasing_output = 0 : i64, tf.resource_name = "w"}) -> tensor<2xf32> {
// CHECK: %[[COPY:.*]] = "stablehlo.select"(%{{.*}}, %arg1,
// CHECK: %[[OLD:.*]] = "stablehlo.optimization_barrier"(%[[COPY]])
// CHECK: "stablehlo.multiply"
// CHECK: %[[NEW:.*]] = "stablehlo.subtract"(%[[OLD]],
// CHECK-NEXT: return %[[NEW]]
func.func @main(%grad: tensor<2xf32> {tf._user_specified_name = "grad"}) attributes {tf._input_shapes = [#tf_type.shape<2>]} {
  %lr = "tf.Const"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %w = "tf.VarHandleOp"() {shared_name = "w"} : () -> tensor<!tf_type.resource<tensor<2xf32>>>
  "tf.ResourceApplyGradientDescent"(%w, %lr, %grad) : (tensor<!tf_type.resource<tensor<2xf32>>>, tensor<f32>, tensor<2xf32>) -> ()
  return
}

// CHECK-LABEL: func.func @loops_stay_loops
// CHECK: "stablehlo.while"
// CHECK: comparison_direction LT
// CHECK: "stablehlo.return"
// CHECK: "stablehlo.multiply"
// CHECK: "stablehlo.return"
func.func @loops_stay_loops(%x: tensor<f32>, %limit: tensor<f32>) -> tensor<f32> {
  %y = "tf.WhileRegion"(%x) ({
  ^bb0(%a: tensor<f32>):
    %more = "tf.Less"(%a, %limit) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<f32>):
    %next = "tf.Square"(%a) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%next) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

// CHECK-LABEL: func.func @branches
// CHECK: "stablehlo.case"(%arg0)
// CHECK: "stablehlo.negate"
// CHECK: "chlo.erf"
func.func @branches(%index: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %y = "tf.CaseRegion"(%index) ({
    %a = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%a) : (tensor<f32>) -> ()
  }, {
    %b = "tf.Erf"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%b) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i32>) -> tensor<f32>
  return %y : tensor<f32>
}
