// RUN: tflower-opt %s -split-input-file -tf-tensor-array-ops-decomposition --check-numerics | FileCheck %s

// CHECK-LABEL: func.func @main
// CHECK: "tf.XlaDynamicUpdateSlice"
// CHECK: "tf.GatherV2"
// CHECK: "tf.Reshape"({{.*}} -> tensor<6xf32>
// CHECK: dense<2> : tensor<3xi64>
// CHECK: dense<3> : tensor<i32>
// CHECK-NOT: TensorArray
func.func @main(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, tensor<6xf32>, tensor<3xi64>, tensor<i32>) {
  %n = "tf.Const"() {value = dense<3> : tensor<i32>} : () -> tensor<i32>
  %at = "tf.Const"() {value = dense<[2, 0]> : tensor<2xi32>} : () -> tensor<2xi32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %0 = "tf.TensorArrayScatterV3"(%a#0, %at, %x, %a#1) : (tensor<!tf_type.resource>, tensor<2xi32>, tensor<2x2xf32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.TensorArrayGatherV3"(%a#0, %at, %0) : (tensor<!tf_type.resource>, tensor<2xi32>, tensor<f32>) -> tensor<2x2xf32>
  %2:2 = "tf.TensorArrayConcatV3"(%a#0, %0) : (tensor<!tf_type.resource>, tensor<f32>) -> (tensor<6xf32>, tensor<3xi64>)
  %3 = "tf.TensorArraySizeV3"(%a#0, %0) : (tensor<!tf_type.resource>, tensor<f32>) -> tensor<i32>
  "tf.TensorArrayCloseV3"(%a#0) : (tensor<!tf_type.resource>) -> ()
  return %1, %2#0, %2#1, %3 : tensor<2x2xf32>, tensor<6xf32>, tensor<3xi64>, tensor<i32>
}

// -----

// A long scatter is one op, not one for each row.
// CHECK-LABEL: func.func @main
// CHECK-NOT: "tf.XlaDynamicUpdateSlice"
// CHECK: "tf.TensorScatterUpdate"
func.func @main(%x: tensor<9x2xf32>) -> tensor<2xf32> {
  %n = "tf.Const"() {value = dense<9> : tensor<i32>} : () -> tensor<i32>
  %i = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %at = "tf.Const"() {value = dense<[8, 7, 6, 5, 4, 3, 2, 1, 0]> : tensor<9xi32>} : () -> tensor<9xi32>
  %a:2 = "tf.TensorArrayV3"(%n) {clear_after_read = false, dtype = f32, element_shape = #tf_type.shape<2>} : (tensor<i32>) -> (tensor<!tf_type.resource>, tensor<f32>)
  %0 = "tf.TensorArrayScatterV3"(%a#0, %at, %x, %a#1) : (tensor<!tf_type.resource>, tensor<9xi32>, tensor<9x2xf32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.TensorArrayReadV3"(%a#0, %i, %0) : (tensor<!tf_type.resource>, tensor<i32>, tensor<f32>) -> tensor<2xf32>
  return %1 : tensor<2xf32>
}
