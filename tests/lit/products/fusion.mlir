// RUN: tflower-opt %s -tf-fused-kernel-matcher | FileCheck %s

!m = tensor<2x2xf32>
!v = tensor<2xf32>
!i = tensor<1x2x2x2xf32>

// CHECK-LABEL: @takes_the_attributes_of_the_product
// CHECK-NEXT: "tf._FusedMatMul"(%arg0, %arg0, %arg1) <{epsilon = 0.000000e+00 : f32, fused_ops = ["BiasAdd", "Elu"], transpose_b = true}> {device = "/CPU:1"}
// CHECK-NEXT: return
func.func @takes_the_attributes_of_the_product(%x: !m, %b: !v) -> !m {
  %0 = "tf.MatMul"(%x, %x) {transpose_b = true, device = "/CPU:1"} : (!m, !m) -> !m
  %1 = "tf.BiasAdd"(%0, %b) : (!m, !v) -> !m
  %2 = "tf.Elu"(%1) : (!m) -> !m
  return %2 : !m
}

// CHECK-LABEL: @sum_is_used_twice
// CHECK-NEXT: "tf._FusedConv2D"{{.*}}fused_ops = ["BiasAdd"]
// CHECK-NEXT: "tf.Relu"
func.func @sum_is_used_twice(%x: !i, %b: !v) -> (!i, !i) {
  %0 = "tf.Conv2D"(%x, %x) {padding = "SAME", strides = [1, 1, 1, 1]} : (!i, !i) -> !i
  %1 = "tf.BiasAdd"(%0, %b) : (!i, !v) -> !i
  %2 = "tf.Relu"(%1) : (!i) -> !i
  return %1, %2 : !i, !i
}

// CHECK-LABEL: @no_kernel_on_a_gpu
// CHECK-NEXT: "tf.MatMul"
func.func @no_kernel_on_a_gpu(%x: !m, %b: !v) -> !m {
  %0 = "tf.MatMul"(%x, %x) {device = "/device:GPU:0"} : (!m, !m) -> !m
  %1 = "tf.BiasAdd"(%0, %b) : (!m, !v) -> !m
  return %1 : !m
}

// CHECK-LABEL: @no_kernel_for_groups
// CHECK-NEXT: "tf.Conv2D"
func.func @no_kernel_for_groups(%x: !i, %w: tensor<1x1x1x2xf32>, %b: !v) -> !i {
  %0 = "tf.Conv2D"(%x, %w) {padding = "SAME", strides = [1, 1, 1, 1]} : (!i, tensor<1x1x1x2xf32>) -> !i
  %1 = "tf.BiasAdd"(%0, %b) : (!i, !v) -> !i
  return %1 : !i
}
