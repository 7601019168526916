// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @reshapes(
// CHECK-NEXT: %0 = "tf.Reshape"(%arg0, %arg2)
// CHECK-NEXT: return %0, %arg0
func.func @reshapes(%x: tensor<?x4xf32>, %s: tensor<1xi32>, %t: tensor<1xi32>) -> (tensor<?xf32>, tensor<?x4xf32>) {
  %a = "tf.Reshape"(%x, %s) : (tensor<?x4xf32>, tensor<1xi32>) -> tensor<?xf32>
  %b = "tf.Reshape"(%a, %t) : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
  %o = "tf.Shape"(%x) : (tensor<?x4xf32>) -> tensor<2xi32>
  %c = "tf.Reshape"(%x, %o) : (tensor<?x4xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  return %b, %c : tensor<?xf32>, tensor<?x4xf32>
}

// CHECK-LABEL: @transposes(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<[1, 2, 0]> : tensor<3xi32>}>
// CHECK-NEXT: %0 = "tf.Transpose"(%arg0, %cst)
// CHECK-NEXT: %1 = "tf.Transpose"(%0, %cst)
// CHECK-NEXT: return %arg0, %1
func.func @transposes(%x: tensor<2x3x4xf32>) -> (tensor<2x3x4xf32>, tensor<4x2x3xf32>) {
  %p = "tf.Const"() {value = dense<[1, 2, 0]> : tensor<3xi32>} : () -> tensor<3xi32>
  %q = "tf.Const"() {value = dense<[2, 0, 1]> : tensor<3xi32>} : () -> tensor<3xi32>
  %a = "tf.Transpose"(%x, %p) : (tensor<2x3x4xf32>, tensor<3xi32>) -> tensor<3x4x2xf32>
  %b = "tf.Transpose"(%a, %q) : (tensor<3x4x2xf32>, tensor<3xi32>) -> tensor<2x3x4xf32>
  %c = "tf.Transpose"(%a, %p) : (tensor<3x4x2xf32>, tensor<3xi32>) -> tensor<4x2x3xf32>
  return %b, %c : tensor<2x3x4xf32>, tensor<4x2x3xf32>
}

// CHECK-LABEL: @pack_of_one(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<[2, 1, 3]> : tensor<3xi32>}>
// CHECK-NEXT: %0 = "tf.Reshape"(%arg0, %cst)
// CHECK-NEXT: %1 = "tf.Pack"(%arg1)
// CHECK-NEXT: return %0, %1
func.func @pack_of_one(%x: tensor<2x3xf32>, %y: tensor<?xf32>) -> (tensor<2x1x3xf32>, tensor<1x?xf32>) {
  %a = "tf.Pack"(%x) {axis = 1} : (tensor<2x3xf32>) -> tensor<2x1x3xf32>
  %b = "tf.Pack"(%y) : (tensor<?xf32>) -> tensor<1x?xf32>
  return %a, %b : tensor<2x1x3xf32>, tensor<1x?xf32>
}

// CHECK-LABEL: @shape_put_together_again(
// CHECK-NEXT: %0 = "tf.Shape"(%arg0)
// CHECK-NEXT: return %0
func.func @shape_put_together_again(%x: tensor<?x5xf32>) -> tensor<2xi32> {
  %z = "tf.Const"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %o = "tf.Const"() {value = dense<1> : tensor<1xi32>} : () -> tensor<1xi32>
  %n = "tf.Const"() {value = dense<5> : tensor<i32>} : () -> tensor<i32>
  %s = "tf.Shape"(%x) : (tensor<?x5xf32>) -> tensor<2xi32>
  %b = "tf.StridedSlice"(%s, %z, %o, %o) {shrink_axis_mask = 1} : (tensor<2xi32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<i32>
  %p = "tf.Pack"(%b, %n) : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  return %p : tensor<2xi32>
}

// CHECK-LABEL: @static_shapes_apart(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<[2, 3]> : tensor<2xi32>}>
// CHECK-NEXT: %0 = "tf.Shape"(%arg1)
// CHECK-NEXT: return %cst, %0
func.func @static_shapes_apart(%x: tensor<2x3xf32>, %y: tensor<?xf32>) -> (tensor<2xi32>, tensor<1xi32>) {
  %a, %b = "tf.ShapeN"(%x, %y) : (tensor<2x3xf32>, tensor<?xf32>) -> (tensor<2xi32>, tensor<1xi32>)
  return %a, %b : tensor<2xi32>, tensor<1xi32>
}

// CHECK-LABEL: @known_part_of_a_shape(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<2> : tensor<i32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<25> : tensor<i32>}>
// CHECK-NEXT: return %cst_0, %cst
func.func @known_part_of_a_shape(%x: tensor<?x5xf32>) -> (tensor<i32>, tensor<i32>) {
  %i = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %z = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %s = "tf.Shape"(%x) : (tensor<?x5xf32>) -> tensor<2xi32>
  %d = "tf.GatherV2"(%s, %i, %z) : (tensor<2xi32>, tensor<i32>, tensor<i32>) -> tensor<i32>
  %a = "tf.Mul"(%d, %d) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %r = "tf.Rank"(%x) : (tensor<?x5xf32>) -> tensor<i32>
  return %a, %r : tensor<i32>, tensor<i32>
}

// CHECK-LABEL: @gradient_axes(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0> : tensor<1xi32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<5> : tensor<1xi32>}>
// CHECK-NEXT: %0 = "tf.Shape"(%arg0)
// CHECK-NEXT: %r0, %r1 = "tf.BroadcastGradientArgs"(%0, %cst_0)
// CHECK-NEXT: return %r0, %cst
func.func @gradient_axes(%x: tensor<?x5xf32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %t = "tf.Const"() {value = dense<5> : tensor<1xi32>} : () -> tensor<1xi32>
  %s = "tf.Shape"(%x) : (tensor<?x5xf32>) -> tensor<2xi32>
  %a, %b = "tf.BroadcastGradientArgs"(%s, %t) : (tensor<2xi32>, tensor<1xi32>) -> (tensor<?xi32>, tensor<?xi32>)
  return %a, %b : tensor<?xi32>, tensor<?xi32>
}

// CHECK-LABEL: @no_elements(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<> : tensor<0x2xf32>}>
// CHECK-NEXT: return %cst
func.func @no_elements(%x: tensor<0x2xf32>) -> tensor<0x2xf32> {
  %a = "tf.Exp"(%x) : (tensor<0x2xf32>) -> tensor<0x2xf32>
  return %a : tensor<0x2xf32>
}
