"""Texts at the edges of the grammar, which mutation seldom reaches."""

T = "tensor<f32>"


def _in_function(body):
    return f'func.func @f(%a: {T}) {{\n"tf.Odd"(%a) : ({T}) -> ()\n{body}\nreturn\n}}\n'


def _with_attribute(attribute):
    return _in_function(f'"tf.Odd"() {{a = {attribute}}} : () -> ()')


def _generic_function(properties):
    return f'"func.func"() <{{{properties}}}> ({{\n"func.return"() : () -> ()\n}}) : () -> ()'


_NAMED = 'sym_name = "f", function_type = () -> ()'

VALID = [
    _generic_function(f"{_NAMED}, unknown_property = 1"),
    *map(
        _with_attribute,
        [
            '"}) : (\\" loc("', '"// no comment"', '["]", ">", "{"]', '"\\FF\\00é"', "[1, // ]\n2]",
            "0x7FC00000 : f32", "-0.0 : bf16", "255 : ui8", "1 : index", "1 : i7",
            '{"a b" = 1}', '@"a b"::@c', "array<i1: true>", "array<f32: 1.0>", "array<i64>",
            "dense<1> : vector<2xi32>", "dense<1> : tensor<2xi128>",
            "dense<1.0> : tensor<f8E5M2FNUZ>",
            "affine_map<(a)[b] -> (a + b)>", "#tf_type.shape<>", 'loc("a":1:2)', "strided<[1]>",
            "(i32) -> (() -> ())", "tensor<2 x f32>", 'tensor<2xf32, "e">', "tuple<i1, tuple<>>",
            "dense_resource<blob> : tensor<2xf32>", "memref<?xf32, 1>",
            '"s" : tensor<!tf_type.string>', "tensor<!quant.uniform<i8:f32, 0.5:1>>",
        ],
    ),
    *map(
        _in_function,
        [
            f'%b = "tf.Abs"(%a) : ({T}) -> {T} // ) loc(',
            f'%b = "tf.Abs"(%a) : ({T}) -> {T}\n// comment\nloc("x")',
            f'%b = "tf.Abs"(%a) : ({T}) -> {T} %c = "tf.Abs"(%b#0) : ({T}) -> {T}',
            f'%b = "tf.Abs"(%a) {{s = " loc("}} : ({T}) -> {T} loc(" loc(")',
            f'%b:2 = "tf.Odd"() : () -> ({T}, {T})\n"tf.Odd"(%b#01) : ({T}) -> ()',
            '"tf.Odd"() <{}> {} : () -> ()',
            '"tf.Odd"() ({}, {^a:}) : () -> ()',
            '"tf.a b\\""() : () -> ()',
            f"cf.br ^b(%a : {T})\n^b(%c: {T}):",
            f'cf.br ^c\n^b:\n"tf.Odd"(%d) : ({T}) -> ()\nreturn\n^c:\n%d = "tf.Odd"() : () -> {T}\n'
            "cf.br ^b\n^dead:",
            "%c = arith.constant true\ncf.cond_br %c, ^b, ^b\n^b:",
        ],
    ),
    "",
    '"tf.Odd"() : () -> () loc(#a) #a = // #a = loc(1)\nloc("b")',
    "// only a comment",
    "module @m attributes {tf.a} {\nmodule {}\n}",
    f"!t = {T}\n#a = [1]\nfunc.func private @f(!t {{tf.a = #a}}) -> (!t {{tf.b}})",
    "func.func nested @f()",
    _generic_function(_NAMED),
]  # fmt: skip

INVALID = [
    _in_function(
        'tf_executor.graph {\n%e:2 = "tf_executor.Enter"(%a) <{frame_name = "f", '
        f"parallel_iterations = true}}> : ({T}) -> ({T}, !tf_executor.control)\n}}"
    ),
    'func.func @f(%a: index) {\ntf_executor.graph {\n%s:3 = "tf_executor.Switch"(%a, %a) : '
    "(index, index) -> (index, index, !tf_executor.control)\n}\nreturn\n}",
    # With two faults, both parsers name the same one.
    _in_function(f'%a = "tf.Odd"() : () -> {T}\n\1'),
    _in_function('"tf.Odd"(%a) : (tensor<i1>) -> () loc(#missing)'),
    f"func.func @f(%a: {T}, %a: {T}) {{\n%%\n}}\n",
    _in_function(f'%b, %b = "tf.Odd"() : () -> ({T}, {T})'),
    *map(
        _with_attribute,
        [
            '"' + "a" * 80, '"' + "a" * 80 + '\\q"', "9" * 5000, "1 : i0", "1 : i99999999999",
            "dense<1> : tensor<2xi99999999999>", "dense<1> : tensor<?xi32>", "dense<[[1], 2]>",
            "tensor<" + "9" * 5000 + "xf32>", "tensor<-1xf32>", "tensor<2xtensor<f32>>", "#b", "!b",
            "array<i8: 999>", "array<f32: true>", "array<none>", "array<i1: 2.0>", "{a, a}", "@",
            "#tf_type.shape<2xf32>", "#tf_type.func<1, 2>", "complex<none>",
            "affine_map<(a) -> (a * a)>", "affine_map<(a) -> (b)>", "vector<*xf32>",
            "#builtin.int<>",
            "[" * 2000, "(" * 2000, "tensor<" * 2000, "dense<" + "[" * 2000, "loc(#a)", "1.0 : i32",
            "affine_map<(a) -> " + "(" * 60000,
        ],
    ),
    *map(
        _in_function,
        [
            '%b:99999999999999 = "tf.Odd"() : () -> ()',
            f'%b = "tf.Abs"(%b) : ({T}) -> {T}',
            f'"tf.Odd"(%a#99) : ({T}) -> ()',
            f'%b, %b = "tf.Odd"() : () -> ({T}, {T})',
            '"tf.NoOp"()[^b] : () -> ()\n^b:',
            '"func.call"() : () -> ()',
            '"func.call"() <{callee = "f"}> : () -> ()',
            '"arith.constant"() : () -> ()',
            '%c = "arith.constant"() : () -> i32',
            '"cf.br"() : () -> ()\n^b:',
            '"cf.cond_br"()[^b] : () -> ()\n^b:',
            '"tensor.cast"() : () -> ()',
            '"tf_executor.graph"() : () -> ()',
            '"tf.IfRegion"() : () -> ()',
            '"tf.If"() {then_branch = 1} : () -> ()',
            '""() : () -> ()',
            '%m = "builtin.module"() ({^b:}) : () -> i1',
            '%r = "tf.MlirLocalVarOp"() : () -> tensor<i1>',
            'tf_executor.graph {\n"tf_executor.island"() : () -> ()\n}',
            "tf_executor.graph {\n%c = tf_executor.island wraps return\n}",
            "tf_executor.graph {\n%c:3 = tf_executor.Merge : tensor<f32>\n}",
            f"tf_executor.graph {{\n%c:2 = tf_executor.Enter %a frame 1 : {T}\n}}",
            f'%c = arith.constant true\ncf.cond_br %c, ^b, ^c\n^b:\n%d = "tf.Odd"() : () -> {T}\n'
            f'cf.br ^c\n^c:\n"tf.Odd"(%d) : ({T}) -> ()',
        ],
    ),
    "#a = #a",
    '#a = loc(#b)\n#b = loc(#a)\n"tf.Odd"() : () -> () loc(#a)',
    "{-# a #-}",
    "\0",
    "\x1b[1mmodule {}",
    "func.func @f() {\n^a:\ncf.br ^a\n}",
    f"func.func @f(%a: {T}, {T}) {{\nreturn\n}}",
    '"func.func"() : () -> ()',
    '"builtin.module"() : () -> ()',
    '"builtin.module"() ({^b(%a: i1):}) : () -> ()',
    _generic_function("sym_name = 1, function_type = () -> ()"),
    _generic_function('sym_name = "f", function_type = i32'),
    _generic_function(f"{_NAMED}, sym_visibility = 1"),
    _generic_function(f"{_NAMED}, arg_attrs = [1]"),
]  # fmt: skip
