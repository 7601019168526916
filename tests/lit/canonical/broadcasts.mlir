// RUN: tflower-opt %s -canonicalize | FileCheck %s

// CHECK-LABEL: @huge_splats(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<2.000000e+00> : tensor<100000x100000xf32>}>
// CHECK-NEXT: %cst_0 = "tf.Const"() <{value = dense<2.000000e+00> : tensor<100000x100000xf32>}>
// CHECK-NEXT: %0 = "tf.Exp"(%cst)
// CHECK-NEXT: return %cst_0, %0
func.func @huge_splats() -> (tensor<*xf32>, tensor<100000x100000xf32>) {
  %d = "tf.Const"() {value = dense<100000> : tensor<2xi32>} : () -> tensor<2xi32>
  %v = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %a = "tf.Fill"(%d, %v) : (tensor<2xi32>, tensor<f32>) -> tensor<*xf32>
  %b = "tf.BroadcastTo"(%v, %d) : (tensor<f32>, tensor<2xi32>) -> tensor<100000x100000xf32>
  %c = "tf.Exp"(%b) : (tensor<100000x100000xf32>) -> tensor<100000x100000xf32>
  return %a, %c : tensor<*xf32>, tensor<100000x100000xf32>
}

// CHECK-LABEL: @empty(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<0.000000e+00> : tensor<3xf32>}>
// CHECK-NEXT: return %cst
func.func @empty(%s: tensor<1xi32>) -> tensor<3xf32> {
  %a = "tf.Empty"(%s) : (tensor<1xi32>) -> tensor<3xf32>
  return %a : tensor<3xf32>
}

// CHECK-LABEL: @tiles(
// CHECK-NEXT: %0 = "tf.Mul"(%arg1, %arg0)
// CHECK-NEXT: %1 = "tf.Less"(%arg0, %arg1)
// CHECK-NEXT: %2 = "tf.SelectV2"(%arg2, %arg1, %arg0)
// CHECK-NEXT: return %0, %1, %2
func.func @tiles(%x: tensor<2x1xf32>, %y: tensor<2x4xf32>, %p: tensor<2x4xi1>) -> (tensor<2x4xf32>, tensor<2x4xi1>, tensor<2x4xf32>) {
  %m = "tf.Const"() {value = dense<[1, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %t = "tf.Tile"(%x, %m) : (tensor<2x1xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %a = "tf.Mul"(%y, %t) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  %b = "tf.Less"(%t, %y) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xi1>
  %c = "tf.SelectV2"(%p, %y, %t) : (tensor<2x4xi1>, tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return %a, %b, %c : tensor<2x4xf32>, tensor<2x4xi1>, tensor<2x4xf32>
}

// CHECK-LABEL: @tile_that_gives_the_shape(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<[1, 4]> : tensor<2xi32>}>
// CHECK-NEXT: %0 = "tf.Tile"(%arg0, %cst)
// CHECK-NEXT: %1 = "tf.Sub"(%0, %arg1)
// CHECK-NEXT: return %1
func.func @tile_that_gives_the_shape(%x: tensor<2x1xf32>, %y: tensor<2x?xf32>) -> tensor<2x4xf32> {
  %m = "tf.Const"() {value = dense<[1, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %t = "tf.Tile"(%x, %m) : (tensor<2x1xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %a = "tf.Sub"(%t, %y) : (tensor<2x4xf32>, tensor<2x?xf32>) -> tensor<2x4xf32>
  return %a : tensor<2x4xf32>
}

// CHECK-LABEL: @one_of_two_tiles_stays(
// CHECK-NEXT: %cst = "tf.Const"() <{value = dense<[1, 4]> : tensor<2xi32>}>
// CHECK-NEXT: %0 = "tf.Tile"(%arg1, %cst)
// CHECK-NEXT: %1 = "tf.Sub"(%arg0, %0)
// CHECK-NEXT: return %1
func.func @one_of_two_tiles_stays(%x: tensor<2x1xf32>, %y: tensor<2x1xf32>) -> tensor<2x4xf32> {
  %m = "tf.Const"() {value = dense<[1, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %t = "tf.Tile"(%x, %m) : (tensor<2x1xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %u = "tf.Tile"(%y, %m) : (tensor<2x1xf32>, tensor<2xi32>) -> tensor<2x4xf32>
  %a = "tf.Sub"(%t, %u) : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return %a : tensor<2x4xf32>
}
