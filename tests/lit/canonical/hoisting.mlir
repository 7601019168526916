// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @unary(
// CHECK-NEXT: %0 = "tf.ConcatV2"(%arg0, %arg1, %arg2)
// CHECK-NEXT: %1 = "tf.Log1p"(%0)
// CHECK-NEXT: return %1
func.func @unary(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: tensor<i32>) -> tensor<?xf32> {
  %a = "tf.Log1p"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %b = "tf.Log1p"(%y) : (tensor<?xf32>) -> tensor<?xf32>
  %c = "tf.ConcatV2"(%a, %b, %n) : (tensor<?xf32>, tensor<?xf32>, tensor<i32>) -> tensor<?xf32>
  return %c : tensor<?xf32>
}

// CHECK-LABEL: @mixed_unary_ops_stay(
// CHECK-NEXT: %0 = "tf.Log1p"(%arg0)
// CHECK-NEXT: %1 = "tf.Neg"(%arg1)
// CHECK-NEXT: %2 = "tf.ConcatV2"(%0, %1, %arg2)
// CHECK-NEXT: return %2
func.func @mixed_unary_ops_stay(%x: tensor<?xf32>, %y: tensor<?xf32>, %n: tensor<i32>) -> tensor<?xf32> {
  %a = "tf.Log1p"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %b = "tf.Neg"(%y) : (tensor<?xf32>) -> tensor<?xf32>
  %c = "tf.ConcatV2"(%a, %b, %n) : (tensor<?xf32>, tensor<?xf32>, tensor<i32>) -> tensor<?xf32>
  return %c : tensor<?xf32>
}

// CHECK-LABEL: @scalars_on_the_left(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<1> : tensor<i32>}>
// CHECK-NEXT: %0 = "tf.Pack"(%arg2, %arg3) <{axis = 0 : i64}>
// CHECK-NEXT: %1 = "tf.ConcatV2"(%arg0, %arg1, %cst)
// CHECK-NEXT: %2 = "tf.Sub"(%0, %1)
// CHECK-NEXT: return %2
func.func @scalars_on_the_left(%x: tensor<?x1xf32>, %y: tensor<?x1xf32>, %s: tensor<f32>, %t: tensor<f32>) -> tensor<?x2xf32> {
  %n = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.Sub"(%s, %x) : (tensor<f32>, tensor<?x1xf32>) -> tensor<?x1xf32>
  %b = "tf.Sub"(%t, %y) : (tensor<f32>, tensor<?x1xf32>) -> tensor<?x1xf32>
  %c = "tf.ConcatV2"(%a, %b, %n) : (tensor<?x1xf32>, tensor<?x1xf32>, tensor<i32>) -> tensor<?x2xf32>
  return %c : tensor<?x2xf32>
}

// CHECK-LABEL: @one_part_lacks_the_op(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<1.000000e+00> : tensor<f32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<1> : tensor<i32>}>
// CHECK-NEXT: %0 = "tf.ConcatV2"(%arg0, %arg1, %arg2, %cst_0)
// CHECK-NEXT: %1 = "tf.Pack"(%arg3, %cst, %arg4) <{axis = 0 : i64}>
// CHECK-NEXT: %2 = "tf.Mul"(%0, %1)
// CHECK-NEXT: return %2
func.func @one_part_lacks_the_op(%x: tensor<?x1xf32>, %y: tensor<?x1xf32>, %z: tensor<?x1xf32>, %s: tensor<f32>, %t: tensor<f32>) -> tensor<?x3xf32> {
  %n = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.Mul"(%x, %s) : (tensor<?x1xf32>, tensor<f32>) -> tensor<?x1xf32>
  %b = "tf.Mul"(%z, %t) : (tensor<?x1xf32>, tensor<f32>) -> tensor<?x1xf32>
  %c = "tf.ConcatV2"(%a, %y, %b, %n) : (tensor<?x1xf32>, tensor<?x1xf32>, tensor<?x1xf32>, tensor<i32>) -> tensor<?x3xf32>
  return %c : tensor<?x3xf32>
}

// CHECK-LABEL: @outer_axis_stays(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0> : tensor<i32>}>
// CHECK-NEXT: %0 = "tf.Mul"(%arg0, %arg2)
// CHECK-NEXT: %1 = "tf.Mul"(%arg1, %arg3)
// CHECK-NEXT: %2 = "tf.ConcatV2"(%0, %1, %cst)
// CHECK-NEXT: return %2
func.func @outer_axis_stays(%x: tensor<1x1xf32>, %y: tensor<1x1xf32>, %s: tensor<f32>, %t: tensor<f32>) -> tensor<2x1xf32> {
  %n = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.Mul"(%x, %s) : (tensor<1x1xf32>, tensor<f32>) -> tensor<1x1xf32>
  %b = "tf.Mul"(%y, %t) : (tensor<1x1xf32>, tensor<f32>) -> tensor<1x1xf32>
  %c = "tf.ConcatV2"(%a, %b, %n) : (tensor<1x1xf32>, tensor<1x1xf32>, tensor<i32>) -> tensor<2x1xf32>
  return %c : tensor<2x1xf32>
}

// CHECK-LABEL: @negated_parts(
// CHECK-NEXT: %0 = "tf.Neg"(%arg0)
// CHECK-NEXT: %1:2 = "tf.Unpack"(%0) <{axis = 0 : i64}>
// CHECK-NEXT: return %1#0, %1#1
func.func @negated_parts(%x: tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %a, %b = "tf.Unpack"(%x) : (tensor<2x3xf32>) -> (tensor<3xf32>, tensor<3xf32>)
  %c = "tf.Neg"(%a) : (tensor<3xf32>) -> tensor<3xf32>
  %d = "tf.Neg"(%b) : (tensor<3xf32>) -> tensor<3xf32>
  return %c, %d : tensor<3xf32>, tensor<3xf32>
}
