// RUN: tflower-opt %s -canonicalize='exact=true test-convergence top-down=false' | FileCheck %s --check-prefix=EXACT
// RUN: tflower-opt %s -canonicalize='disable-patterns=divide_by_root' | FileCheck %s --check-prefix=OFF
// RUN: not tflower-opt %s -canonicalize='disable-patterns=divide_by_rot' 2>&1 | FileCheck %s --check-prefix=TYPO

// EXACT: %0 = "tf.AddV2"(%arg0, %cst)
// EXACT-NEXT: %1 = "tf.Sqrt"(%arg0)
// EXACT-NEXT: %2 = "tf.RealDiv"(%0, %1)

// OFF: %0 = "tf.Sqrt"(%arg0)
// OFF-NEXT: %1 = "tf.RealDiv"(%arg0, %0)

// TYPO: error: canonicalize has no rule named 'divide_by_rot'
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %zero = "tf.Const"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %one = "tf.Const"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %a = "tf.AddV2"(%x, %zero) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %b = "tf.Mul"(%a, %one) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %root = "tf.Sqrt"(%x) : (tensor<f32>) -> tensor<f32>
  %c = "tf.RealDiv"(%b, %root) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %c : tensor<f32>
}
