// RUN: tflower-opt %s -tf-functional-control-flow-to-regions | FileCheck %s
// RUN: tflower-opt %s -tf-functional-control-flow-to-regions=allow-passthrough-args -tf-region-control-flow-to-functional | FileCheck %s --check-prefix=BACK

// BACK-NOT: Region
func.func private @step(tensor<*xi32>) -> tensor<*xi32>

// CHECK-LABEL: func @branch
// CHECK-NEXT: %0 = "tf.ToBool"(%arg0)
// CHECK-NEXT: "tf.IfRegion"(%0) <{_else_func_name = "step", _then_func_name = "step", is_stateless = true}>
// CHECK-NEXT: %2 = "tf.Cast"(%arg0)
// CHECK-NEXT: %3 = func.call @step(%2)
// CHECK-NEXT: "tf.Yield"(%3)
// BACK-LABEL: func @branch
// BACK-NEXT: "tf.If"(%arg0, %arg0) <{else_branch = @step, is_stateless = true, then_branch = @step}>
func.func @branch(%x: tensor<i32>) -> tensor<i32> {
  %0 = "tf.StatelessIf"(%x, %x) {then_branch = @step, else_branch = @step} : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// CHECK-LABEL: func @loop
// CHECK-NEXT: "tf.WhileRegion"(%arg0) <{is_stateless = false, parallel_iterations = 3 : i64, shape_invariant}>
// CHECK: "tf.ToBool"
// CHECK: }) {device = "/CPU:0"}
// BACK-LABEL: func @loop
// BACK-NEXT: "tf.While"(%arg0) <{body = @step, cond = @step, is_stateless = false, parallel_iterations = 3 : i64, shape_invariant}>
func.func @loop(%x: tensor<i32>) -> tensor<i32> {
  %0 = "tf.While"(%x) {cond = @step, body = @step, is_stateless = false, parallel_iterations = 3, shape_invariant, device = "/CPU:0"} : (tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// BACK-LABEL: func @generator
// BACK-NEXT: "tf.GeneratorDataset"(%arg0) <{finalize_func = @step, init_func = @step, {{.*}}next_func = @step, operandSegmentSizes = array<i32: 1, 0, 0>
func.func @generator(%x: tensor<*xi32>) {
  %0 = "tf.GeneratorDataset"(%x) {init_func = @step, next_func = @step, finalize_func = @step, operandSegmentSizes = array<i32: 1, 0, 0>, output_shapes = [#tf_type.shape<>], output_types = [i32]} : (tensor<*xi32>) -> tensor<!tf_type.variant>
  return
}
