// RUN: tflower-opt %s --tf-lower-to-stablehlo | FileCheck %s

// Only the branch for the CPU is lowered.
// CHECK-LABEL: @main
// CHECK-NEXT: stablehlo.negate
// CHECK-NEXT: return
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %i = "tf.DeviceIndex"() {device_names = ["GPU", "CPU"]} : () -> tensor<i32>
  %y = "tf.CaseRegion"(%i) ({
    %a = "tf.MatrixExponential"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
    "tf.Yield"(%a) : (tensor<2x2xf32>) -> ()
  }, {
    %a = "tf.Neg"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
    "tf.Yield"(%a) : (tensor<2x2xf32>) -> ()
  }) {is_stateless = false} : (tensor<i32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
