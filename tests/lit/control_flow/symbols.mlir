// RUN: tflower-opt %s -symbol-dce -tf-guarantee-all-funcs-one-use | FileCheck %s

// CHECK-NOT: @unreached
func.func private @unreached() {
  call @unreached() : () -> ()
  return
}

// CHECK-LABEL: func @main
// CHECK-NEXT: else_branch = @branch_0, is_stateless = true, then_branch = @branch}
func.func @main(%p: tensor<i1>) {
  "tf.If"(%p) {then_branch = @branch, else_branch = @branch, is_stateless = true} : (tensor<i1>) -> ()
  return
}

// CHECK: func private @branch()
// CHECK-NEXT: call @leaf()
func.func private @branch() {
  call @leaf() : () -> ()
  return
}

// CHECK: func private @leaf()
// CHECK: func private @branch_0()
// CHECK-NEXT: call @leaf_0()
// CHECK: func private @leaf_0()
func.func private @leaf() {
  return
}
