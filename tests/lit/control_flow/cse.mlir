// RUN: tflower-opt %s -cse | FileCheck %s

// CHECK-LABEL: func @same_device_only
// CHECK-NEXT: %0 = "tf.Neg"(%arg0) :
// CHECK-NEXT: %1 = "tf.Neg"(%arg0) {device = "/CPU:1"}
// CHECK-NEXT: "tf_device.launch"
// CHECK-NEXT: "tf.Neg"(%arg0)
// CHECK: return %0, %0, %1, %2
func.func @same_device_only(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %2 = "tf.Neg"(%x) {device = "/CPU:1"} : (tensor<f32>) -> tensor<f32>
  %3 = "tf_device.launch"() ({
    %4 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    tf_device.return %4 : tensor<f32>
  }) {device = "/CPU:2"} : () -> tensor<f32>
  return %0, %1, %2, %3 : tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func @refs_and_signed_zeros
// CHECK: return %0, %1, %cst, %cst_0
func.func @refs_and_signed_zeros(%ref: tensor<!tf_type.f32ref>) -> (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = "tf.Identity"(%ref) : (tensor<!tf_type.f32ref>) -> tensor<f32>
  %1 = "tf.Identity"(%ref) : (tensor<!tf_type.f32ref>) -> tensor<f32>
  %2 = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %3 = "tf.Const"() {value = dense<-0.0> : tensor<f32>} : () -> tensor<f32>
  return %0, %1, %2, %3 : tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func @branches_share_only_what_is_before_them
// CHECK-NEXT: %0 = "tf.Neg"(%arg1)
// CHECK-NEXT: "tf.IfRegion"
// CHECK-NEXT: "tf.Abs"(%0)
// CHECK: "tf.Abs"(%0)
func.func @branches_share_only_what_is_before_them(%p: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
  %1 = "tf.IfRegion"(%p) ({
    %2 = "tf.Neg"(%x) : (tensor<f32>) -> tensor<f32>
    %3 = "tf.Abs"(%2) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%3) : (tensor<f32>) -> ()
  }, {
    %2 = "tf.Abs"(%0) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%2) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  return %1 : tensor<f32>
}
