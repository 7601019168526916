// RUN: python -c "import numpy as np, sys; np.savez(sys.argv[1], arg0=np.ones(3, 'f'), arg1=np.ones(3, 'f'))" %t.npz
// RUN: tflower-opt %s --example-inputs=%t.npz --tf-lower-to-pure --check-numerics | FileCheck %s

// CHECK: @main(%arg0: tensor<3xf32> {tf.aliasing_output = 0 : i64}, %arg1: tensor<3xf32>) -> tensor<3xf32>
// CHECK-NEXT: %[[SUM:.*]] = "tf.AddV2"(%arg0, %arg1)
// CHECK-NEXT: return %[[SUM]]
func.func @main(%v: tensor<*x!tf_type.resource>, %x: tensor<?xf32>) {
  "tf.AssignAddVariableOp"(%v, %x) : (tensor<*x!tf_type.resource>, tensor<?xf32>) -> ()
  return
}
