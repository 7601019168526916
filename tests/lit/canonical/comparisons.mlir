// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @negations(
// CHECK-NEXT: %0 = "tf.GreaterEqual"(%arg0, %arg1)
// CHECK-NEXT: %1 = "tf.NotEqual"(%arg0, %arg1) <{incompatible_shape_error = true}>
// CHECK-NEXT: return %0, %1
func.func @negations(%x: tensor<4xi32>, %y: tensor<4xi32>) -> (tensor<4xi1>, tensor<4xi1>) {
  %l = "tf.Less"(%x, %y) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %e = "tf.Equal"(%x, %y) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi1>
  %a = "tf.LogicalNot"(%l) : (tensor<4xi1>) -> tensor<4xi1>
  %b = "tf.LogicalNot"(%e) : (tensor<4xi1>) -> tensor<4xi1>
  return %a, %b : tensor<4xi1>, tensor<4xi1>
}

// CHECK-LABEL: @shapes_that_fit(
// CHECK-NEXT: %0 = "tf.NotEqual"(%arg0, %arg1) <{incompatible_shape_error = true}>
// CHECK-NEXT: return %0
func.func @shapes_that_fit(%x: tensor<1x?xi32>, %y: tensor<?x1xi32>) -> tensor<?x?xi1> {
  %a = "tf.NotEqual"(%x, %y) {incompatible_shape_error = false} : (tensor<1x?xi32>, tensor<?x1xi32>) -> tensor<?x?xi1>
  return %a : tensor<?x?xi1>
}

// CHECK-LABEL: @shapes_that_may_not_fit(
// CHECK-NEXT: %0 = "tf.Equal"(%arg0, %arg1) <{incompatible_shape_error = false}>
// CHECK-NEXT: return %0
func.func @shapes_that_may_not_fit(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<*xi1> {
  %a = "tf.Equal"(%x, %y) {incompatible_shape_error = false} : (tensor<?xi32>, tensor<?xi32>) -> tensor<*xi1>
  return %a : tensor<*xi1>
}

// CHECK-LABEL: @and_false(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<false> : tensor<2xi1>}>
// CHECK-NEXT: return %cst
func.func @and_false(%x: tensor<2xi1>) -> tensor<2xi1> {
  %f = "tf.Const"() {value = dense<false> : tensor<2xi1>} : () -> tensor<2xi1>
  %a = "tf.LogicalAnd"(%f, %x) : (tensor<2xi1>, tensor<2xi1>) -> tensor<2xi1>
  return %a : tensor<2xi1>
}

// CHECK-LABEL: @truth(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<false> : tensor<i1>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<true> : tensor<i1>}>
// CHECK-NEXT: %cst_1 = "tf.Const"() <{value = dense<0.000000e+00> : tensor<f32>}>
// CHECK-NEXT: %0 = "tf.NotEqual"(%arg1, %cst_1) <{incompatible_shape_error = true}>
// CHECK-NEXT: return %arg0, %0, %cst_0, %cst
func.func @truth(%p: tensor<i1>, %x: tensor<f32>, %y: tensor<2x3xf32>, %e: tensor<?x0xf32>) -> (tensor<i1>, tensor<i1>, tensor<i1>, tensor<i1>) {
  %a = "tf.ToBool"(%p) : (tensor<i1>) -> tensor<i1>
  %b = "tf.ToBool"(%x) : (tensor<f32>) -> tensor<i1>
  %c = "tf.ToBool"(%y) : (tensor<2x3xf32>) -> tensor<i1>
  %d = "tf.ToBool"(%e) : (tensor<?x0xf32>) -> tensor<i1>
  return %a, %b, %c, %d : tensor<i1>, tensor<i1>, tensor<i1>, tensor<i1>
}

// CHECK-LABEL: @truth_of_what_may_be_empty(
// CHECK-NEXT: %0 = "tf.ToBool"(%arg0)
// CHECK-NEXT: return %0
func.func @truth_of_what_may_be_empty(%x: tensor<?xf32>) -> tensor<i1> {
  %a = "tf.ToBool"(%x) : (tensor<?xf32>) -> tensor<i1>
  return %a : tensor<i1>
}

// CHECK-LABEL: @assertions(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<false> : tensor<i1>}>
// CHECK-NEXT: "tf.Assert"(%cst, %arg0) <{summarize = 3 : i64}>
// CHECK-NEXT: return
func.func @assertions(%x: tensor<f32>) {
  %t = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
  %f = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  "tf.Assert"(%t, %x) {summarize = 3} : (tensor<i1>, tensor<f32>) -> ()
  "tf.Assert"(%f, %x) {summarize = 3} : (tensor<i1>, tensor<f32>) -> ()
  return
}
