// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @involutions(
// CHECK-NEXT: return %arg0
func.func @involutions(%x: tensor<4xi32>) -> tensor<4xi32> {
  %a = "tf.Neg"(%x) : (tensor<4xi32>) -> tensor<4xi32>
  %b = "tf.Neg"(%a) : (tensor<4xi32>) -> tensor<4xi32>
  %c = "tf.Invert"(%b) : (tensor<4xi32>) -> tensor<4xi32>
  %d = "tf.Invert"(%c) : (tensor<4xi32>) -> tensor<4xi32>
  return %d : tensor<4xi32>
}

// CHECK-LABEL: @ref_is_read_where_it_was(
// CHECK-NEXT: %0 = "tf.Neg"(%arg0)
// CHECK-NEXT: %1 = "tf.Assign"(%arg0, %arg1)
// CHECK-NEXT: %2 = "tf.Neg"(%0)
// CHECK-NEXT: return %2
func.func @ref_is_read_where_it_was(%r: tensor<4x!tf_type.f32ref>, %v: tensor<4xf32>) -> tensor<4xf32> {
  %a = "tf.Neg"(%r) : (tensor<4x!tf_type.f32ref>) -> tensor<4xf32>
  %w = "tf.Assign"(%r, %v) : (tensor<4x!tf_type.f32ref>, tensor<4xf32>) -> tensor<4x!tf_type.f32ref>
  %b = "tf.Neg"(%a) : (tensor<4xf32>) -> tensor<4xf32>
  return %b : tensor<4xf32>
}

// CHECK-LABEL: @ref_is_read_in_place_of_the_op(
// CHECK-NEXT: %0 = "tf.Identity"(%arg0)
// CHECK-NEXT: %1 = "tf.Assign"(%arg0, %arg1)
// CHECK-NEXT: %2 = "tf.Exp"(%0)
// CHECK-NEXT: return %2
func.func @ref_is_read_in_place_of_the_op(%r: tensor<4x!tf_type.f32ref>, %v: tensor<4xf32>) -> tensor<4xf32> {
  %m = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %a = "tf.Tile"(%r, %m) : (tensor<4x!tf_type.f32ref>, tensor<1xi32>) -> tensor<4xf32>
  %w = "tf.Assign"(%r, %v) : (tensor<4x!tf_type.f32ref>, tensor<4xf32>) -> tensor<4x!tf_type.f32ref>
  %b = "tf.Exp"(%a) : (tensor<4xf32>) -> tensor<4xf32>
  return %b : tensor<4xf32>
}

// CHECK-LABEL: @idempotent(
// CHECK-NEXT: %0 = "tf.Floor"(%arg0)
// CHECK-NEXT: return %0
func.func @idempotent(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = "tf.Floor"(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %b = "tf.Floor"(%a) : (tensor<4xf32>) -> tensor<4xf32>
  return %b : tensor<4xf32>
}

// CHECK-LABEL: @bitcasts(
// CHECK-NEXT: %0 = "tf.Bitcast"(%arg0)
// CHECK-NEXT: return %0
func.func @bitcasts(%x: tensor<4xf32>) -> tensor<4xi32> {
  %a = "tf.Bitcast"(%x) : (tensor<4xf32>) -> tensor<4x2xi16>
  %b = "tf.Bitcast"(%a) : (tensor<4x2xi16>) -> tensor<4xi32>
  return %b : tensor<4xi32>
}

// CHECK-LABEL: @bitcasts_through_three_widths(
// CHECK-NEXT: %0 = "tf.Bitcast"(%arg0)
// CHECK-NEXT: %1 = "tf.Bitcast"(%0)
// CHECK-NEXT: return %1
func.func @bitcasts_through_three_widths(%x: tensor<4xf32>) -> tensor<4x2x2xi8> {
  %a = "tf.Bitcast"(%x) : (tensor<4xf32>) -> tensor<4x2xi16>
  %b = "tf.Bitcast"(%a) : (tensor<4x2xi16>) -> tensor<4x2x2xi8>
  return %b : tensor<4x2x2xi8>
}

// CHECK-LABEL: @ensured_shapes(
// CHECK-NEXT: %0 = "tf.EnsureShape"(%arg0) <{shape = #tf_type.shape<3x2>}>
// CHECK-NEXT: return %arg0, %0
func.func @ensured_shapes(%x: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<3x2xf32>) {
  %a = "tf.EnsureShape"(%x) {shape = #tf_type.shape<?x2>} : (tensor<?x2xf32>) -> tensor<?x2xf32>
  %b = "tf.EnsureShape"(%x) {shape = #tf_type.shape<3x2>} : (tensor<?x2xf32>) -> tensor<3x2xf32>
  return %a, %b : tensor<?x2xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @same_shape(
// CHECK-NEXT: %0 = "tf.Reshape"(%arg1, %arg2)
// CHECK-NEXT: return %arg0, %0
func.func @same_shape(%x: tensor<2x4xf32>, %y: tensor<?x?xf32>, %s: tensor<2xi32>) -> (tensor<2x4xf32>, tensor<?x?xf32>) {
  %a = "tf.BroadcastTo"(%x, %s) : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %b = "tf.Reshape"(%a, %s) : (tensor<2x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %c = "tf.Reshape"(%y, %s) : (tensor<?x?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %b, %c : tensor<2x4xf32>, tensor<?x?xf32>
}

// CHECK-LABEL: @sum_over_nothing(
// CHECK-NEXT: %0 = "tf.Sum"(%arg0, %arg1) <{keep_dims = true}>
// CHECK-NEXT: return %arg0, %0
func.func @sum_over_nothing(%x: tensor<4x?xf32>, %axes: tensor<*xi32>) -> (tensor<4x?xf32>, tensor<4x?xf32>) {
  %a = "tf.Sum"(%x, %axes) {keep_dims = false} : (tensor<4x?xf32>, tensor<*xi32>) -> tensor<4x?xf32>
  %b = "tf.Sum"(%x, %axes) {keep_dims = true} : (tensor<4x?xf32>, tensor<*xi32>) -> tensor<4x?xf32>
  return %a, %b : tensor<4x?xf32>, tensor<4x?xf32>
}

// CHECK-LABEL: @gradient_barriers_stay(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}>
// CHECK-NEXT: %0 = "tf.StopGradient"(%cst)
// CHECK-NEXT: %1 = "tf.PreventGradient"(%cst)
// CHECK-NEXT: return %0, %1
func.func @gradient_barriers_stay() -> (tensor<f32>, tensor<f32>) {
  %c = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %a = "tf.StopGradient"(%c) : (tensor<f32>) -> tensor<f32>
  %b = "tf.PreventGradient"(%c) : (tensor<f32>) -> tensor<f32>
  return %a, %b : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @random_numbers_are_not_folded
// CHECK: "tf.StatelessRandomNormal"
func.func @random_numbers_are_not_folded() -> tensor<3xf32> {
  %shape = "tf.Const"() {value = dense<3> : tensor<1xi32>} : () -> tensor<1xi32>
  %seed = "tf.Const"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> tensor<2xi32>
  %drawn = "tf.StatelessRandomNormal"(%shape, %seed) : (tensor<1xi32>, tensor<2xi32>) -> tensor<3xf32>
  return %drawn : tensor<3xf32>
}
