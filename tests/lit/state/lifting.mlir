// RUN: tflower-opt %s -tf-resource-op-lifting --check-numerics | FileCheck %s

// A variable that only one branch writes keeps its value through the other.
// CHECK: %[[OLD:.*]] = "tf.ReadVariableOp"(%arg0)
// CHECK-NEXT: %[[NEW:.*]] = "tf_device.cluster"
// CHECK-NEXT: "tf.IfRegion"
// CHECK-NEXT: "tf.Yield"(%arg2)
// CHECK: "tf.Yield"(%[[OLD]])
// CHECK: "tf.AssignVariableOp"(%arg0, %[[NEW]])
func.func @main(%v: tensor<!tf_type.resource<tensor<f32>>>, %c: tensor<i1>, %x: tensor<f32>) {
  "tf_device.cluster"() ({
    "tf.IfRegion"(%c) ({
      "tf.AssignVariableOp"(%v, %x) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
      "tf.Yield"() : () -> ()
    }, {
      "tf.Yield"() : () -> ()
    }) {is_stateless = false} : (tensor<i1>) -> ()
    tf_device.return
  }) : () -> ()
  return
}
