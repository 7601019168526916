// RUN: tflower-opt %s -tf-standard-pipeline | FileCheck %s
// RUN: tflower-opt %s -tf-standard-pipeline=enable-inliner=true | FileCheck %s --check-prefix=INLINED

// CHECK-LABEL: @step(
// CHECK-NEXT: %0 = "tf.Exp"(%arg0) : (tensor<2xf32>) -> tensor<2xf32>
// CHECK-NEXT: %1 = "tf.PartitionedCall"(%0, %0)
// CHECK-NEXT: return %1

// INLINED-LABEL: @step(
// INLINED-NEXT: %0 = "tf.Exp"(%arg0)
// INLINED-NEXT: %1 = "tf.AddV2"(%0, %0)
// INLINED-NEXT: return %1
// INLINED-NOT: func
func.func @step(%x: tensor<2xf32>) -> tensor<*xf32> {
  %g = tf_executor.graph {
    %a, %c0 = tf_executor.island wraps "tf.Exp"(%x) : (tensor<2xf32>) -> tensor<*xf32>
    %b, %c1 = tf_executor.island wraps "tf.Exp"(%x) : (tensor<2xf32>) -> tensor<*xf32>
    %unused, %c2 = tf_executor.island wraps "tf.Log"(%x) : (tensor<2xf32>) -> tensor<*xf32>
    %sum, %c3 = tf_executor.island wraps "tf.PartitionedCall"(%a, %b) {f = @add} : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
    tf_executor.fetch %sum : tensor<*xf32>
  }
  return %g : tensor<*xf32>
}

func.func private @add(%x: tensor<*xf32>, %y: tensor<*xf32>) -> tensor<*xf32> {
  %sum = "tf.Add"(%x, %y) : (tensor<*xf32>, tensor<*xf32>) -> tensor<*xf32>
  return %sum : tensor<*xf32>
}
