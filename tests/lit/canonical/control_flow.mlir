// RUN: tflower-opt %s -canonicalize | FileCheck %s

func.func private @first(tensor<f32>) -> tensor<f32>
func.func private @second(tensor<f32>) -> tensor<f32>

// CHECK-LABEL: @known_branches_are_calls(
// CHECK-NEXT: %0 = "tf.StatefulPartitionedCall"(%arg0) {{.*}}f = @second}> {_mark, device = "a"}
// CHECK-NEXT: %1 = "tf.PartitionedCall"(%0) {{.*}}f = @first
// CHECK-NEXT: return %1
func.func @known_branches_are_calls(%x: tensor<f32>) -> tensor<f32> {
  %no = "tf.Const"() {value = dense<false> : tensor<i1>} : () -> tensor<i1>
  %out_of_range = "tf.Const"() {value = dense<-1> : tensor<i32>} : () -> tensor<i32>
  %a = "tf.If"(%no, %x) {then_branch = @first, else_branch = @second, is_stateless = false, device = "a", _mark} : (tensor<i1>, tensor<f32>) -> tensor<f32>
  %b = "tf.Case"(%out_of_range, %a) {branches = [@second, @first], is_stateless = true} : (tensor<i32>, tensor<f32>) -> tensor<f32>
  return %b : tensor<f32>
}

// A condition that is not a scalar is true if it has elements, whatever they are.
// CHECK-LABEL: @vector_condition(
// CHECK: "tf.If"
// CHECK-NOT: output_shapes
// CHECK: return
func.func @vector_condition(%x: tensor<f32>) -> tensor<f32> {
  %no = "tf.Const"() {value = dense<false> : tensor<1xi1>} : () -> tensor<1xi1>
  %a = "tf.If"(%no, %x) {then_branch = @first, else_branch = @second, is_stateless = false, output_shapes = [#tf_type.shape<>]} : (tensor<1xi1>, tensor<f32>) -> tensor<f32>
  return %a : tensor<f32>
}

// CHECK-LABEL: @region_chosen_by_a_rank(
// CHECK-NEXT: %0 = "tf.Cos"(%arg0)
// CHECK-NEXT: return %0
func.func @region_chosen_by_a_rank(%x: tensor<?xf32>) -> tensor<?xf32> {
  %rank = "tf.Rank"(%x) : (tensor<?xf32>) -> tensor<i32>
  %r = "tf.CaseRegion"(%rank) ({
    "tf.Yield"(%x) : (tensor<?xf32>) -> ()
  }, {
    %c = "tf.Cos"(%x) : (tensor<?xf32>) -> tensor<?xf32>
    "tf.Yield"(%c) : (tensor<?xf32>) -> ()
  }) {is_stateless = true} : (tensor<i32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @common_and_unused_results(
// CHECK-NEXT: %0 = "tf.IfRegion"(%arg0)
// CHECK-NEXT: "tf.Yield"(%arg1) :
// CHECK-NEXT: }, {
// CHECK-NEXT: "tf.Yield"(%arg2) :
// CHECK: return %arg1, %0
func.func @common_and_unused_results(%p: tensor<i1>, %x: tensor<f32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %r:3 = "tf.IfRegion"(%p) ({
    %c = "tf.Cos"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%x, %c, %x) : (tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  }, {
    "tf.Yield"(%x, %y, %y) : (tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> (tensor<f32>, tensor<f32>, tensor<f32>)
  return %r#0, %r#2 : tensor<f32>, tensor<f32>
}

// The limit never changes, and the total feeds nothing but itself.
// CHECK-LABEL: @carried_values(
// CHECK-NEXT: %0 = "tf.WhileRegion"(%arg0)
// CHECK: "tf.Less"(%arg3, %arg1)
// CHECK-NOT: tf.AddV2
// CHECK: "tf.Square"(%arg3)
// CHECK-NOT: tf.AddV2
// CHECK: return %0, %arg1
func.func @carried_values(%x: tensor<f32>, %limit: tensor<f32>, %total: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %r:3 = "tf.WhileRegion"(%x, %limit, %total) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<f32>):
    %more = "tf.Less"(%a, %b) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    "tf.Yield"(%more) : (tensor<i1>) -> ()
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<f32>):
    %next = "tf.Square"(%a) : (tensor<f32>) -> tensor<f32>
    %same = "tf.Identity"(%b) : (tensor<f32>) -> tensor<f32>
    %sum = "tf.AddV2"(%c, %a) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.Yield"(%next, %same, %sum) : (tensor<f32>, tensor<f32>, tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<f32>, tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>)
  return %r#0, %r#1 : tensor<f32>, tensor<f32>
}

// CHECK-LABEL: @wrappers_around_nothing(
// CHECK-NEXT: %0 = "tf.Exp"(%arg0)
// CHECK-NEXT: %1 = "tf_device.cluster"
// CHECK-NEXT: %2 = "tf.Sin"(%0)
// CHECK-NEXT: tf_device.return %2 :
// CHECK: return %0, %1
func.func @wrappers_around_nothing(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %g = tf_executor.graph {
    %e, %done = tf_executor.island wraps "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    tf_executor.fetch %e : tensor<f32>
  }
  %l = "tf_device.launch"() ({
    tf_device.return %g : tensor<f32>
  }) {device = "a"} : () -> tensor<f32>
  %c:2 = "tf_device.cluster"() ({
    %s = "tf.Sin"(%l) : (tensor<f32>) -> tensor<f32>
    tf_device.return %l, %s : tensor<f32>, tensor<f32>
  }) : () -> (tensor<f32>, tensor<f32>)
  return %c#0, %c#1 : tensor<f32>, tensor<f32>
}

// Without their control edges, both constants would reach the Merge.
// CHECK-LABEL: @switch_keeps_its_users(
// CHECK-COUNT-2: tf_executor.island(%control_{{[0-9]+}}) wraps "tf.Const"
func.func @switch_keeps_its_users(%x: tensor<2xf32>, %p: tensor<i1>) -> tensor<i32> {
  %g = tf_executor.graph {
    %no, %yes, %c0 = tf_executor.Switch %x, %p : tensor<2xf32>
    %a, %c1 = tf_executor.island wraps "tf.Size"(%no) : (tensor<2xf32>) -> tensor<i32>
    %b, %c2 = tf_executor.island wraps "tf.Size"(%yes) : (tensor<2xf32>) -> tensor<i32>
    %m, %which, %c3 = tf_executor.Merge %a, %b : tensor<i32>
    tf_executor.fetch %which : tensor<i32>
  }
  return %g : tensor<i32>
}

// The body hands its second value on as it is, but the condition changes it in every round.
// CHECK-LABEL: @condition_changes_a_value(
// CHECK-NEXT: %0:2 = "tf.WhileRegion"(%arg0, %arg1)
// CHECK: %[[SINE:.*]] = "tf.Sin"(%arg3)
// CHECK-NEXT: "tf.Yield"(%{{.*}}, %arg2, %[[SINE]])
// CHECK: return %0#1
func.func @condition_changes_a_value(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %r:2 = "tf.WhileRegion"(%x, %y) ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %go = "tf.Less"(%a, %y) : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %s = "tf.Sin"(%b) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%go, %a, %s) : (tensor<i1>, tensor<f32>, tensor<f32>) -> ()
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %e = "tf.Exp"(%a) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%e, %b) : (tensor<f32>, tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<f32>, tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return %r#1 : tensor<f32>
}

// CHECK-LABEL: func @condition_passes_on_an_unchanged_value
// CHECK: "tf.WhileRegion"(%arg1)
// CHECK: "tf.Yield"(%{{.*}}, %arg3) : (tensor<i1>, tensor<i32>)
// CHECK: return %arg0,
func.func @condition_passes_on_an_unchanged_value(%x: tensor<f32>, %n: tensor<i32>, %end: tensor<i32>) -> (tensor<f32>, tensor<i32>) {
  %0:2 = "tf.WhileRegion"(%x, %n) ({
  ^bb0(%a: tensor<f32>, %i: tensor<i32>):
    %go = "tf.Less"(%i, %end) : (tensor<i32>, tensor<i32>) -> tensor<i1>
    "tf.Yield"(%go, %a, %i) : (tensor<i1>, tensor<f32>, tensor<i32>) -> ()
  }, {
  ^bb0(%a: tensor<f32>, %i: tensor<i32>):
    %next = "tf.AddV2"(%i, %i) : (tensor<i32>, tensor<i32>) -> tensor<i32>
    "tf.Yield"(%a, %next) : (tensor<f32>, tensor<i32>) -> ()
  }) {is_stateless = true} : (tensor<f32>, tensor<i32>) -> (tensor<f32>, tensor<i32>)
  return %0#0, %0#1 : tensor<f32>, tensor<i32>
}
