// RUN: tflower-opt %s -tf-lower-tf | FileCheck %s
// RUN: tflower-opt %s -test-tf-lower-tf=exact=true | FileCheck %s --check-prefix=EXACT

// CHECK-LABEL: @rules_feed_each_other
// CHECK: %[[SQUARES:.*]] = "tf.Mul"(%arg0, %arg0) {device = "/CPU:0"}
// CHECK: %[[SUM:.*]] = "tf.Sum"(%[[SQUARES]],
// CHECK: "tf.Div"(%[[SUM]],
// EXACT-LABEL: @rules_feed_each_other
// EXACT: "tf.L2Loss"
func.func @rules_feed_each_other(%x: tensor<?x7xf32>) -> tensor<f32> {
  %0 = "tf.L2Loss"(%x) {device = "/CPU:0"} : (tensor<?x7xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}

// CHECK-LABEL: @huge_splat
// CHECK: dense<1.000000e+00> : tensor<100000x100000xf32>
// EXACT-LABEL: @huge_splat
// EXACT-NOT: "tf.OnesLike"
func.func @huge_splat(%x: tensor<100000x100000xf32>) -> tensor<100000x100000xf32> {
  %0 = "tf.OnesLike"(%x) : (tensor<100000x100000xf32>) -> tensor<100000x100000xf32>
  return %0 : tensor<100000x100000xf32>
}

// CHECK-LABEL: @stitch_with_a_hole_stays
// CHECK: "tf.DynamicStitch"
func.func @stitch_with_a_hole_stays(%x: tensor<2xf32>) -> tensor<4xf32> {
  %places = "tf.Const"() {value = dense<[3, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %0 = "tf.DynamicStitch"(%places, %x) : (tensor<2xi32>, tensor<2xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @strings_stay
// CHECK: "tf.Add"
// CHECK: "tf.ZerosLike"
func.func @strings_stay(%x: tensor<2x!tf_type.string>) -> tensor<2x!tf_type.string> {
  %0 = "tf.Add"(%x, %x) : (tensor<2x!tf_type.string>, tensor<2x!tf_type.string>) -> tensor<2x!tf_type.string>
  %1 = "tf.ZerosLike"(%0) : (tensor<2x!tf_type.string>) -> tensor<2x!tf_type.string>
  return %1 : tensor<2x!tf_type.string>
}

// As in tf-opt, the shape is taken in i64 and then cast.
// CHECK-LABEL: @resize_of_open_image
// CHECK: %[[SHAPE:.*]] = "tf.Shape"(%arg0) : (tensor<2x?x?x3xf32>) -> tensor<4xi64>
// CHECK: "tf.Cast"(%[[SHAPE]])
func.func @resize_of_open_image(%x: tensor<2x?x?x3xf32>, %size: tensor<2xi32>) -> tensor<2x?x?x3xf32> {
  %0 = "tf.ResizeNearestNeighbor"(%x, %size) : (tensor<2x?x?x3xf32>, tensor<2xi32>) -> tensor<2x?x?x3xf32>
  return %0 : tensor<2x?x?x3xf32>
}
