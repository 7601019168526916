from samples.making import COMPLEX, rand, rejected, sample


def samples():
    for rank, form in enumerate(("", "2D", "3D"), 1):
        even, odd = [3, 2, 4][-rank:], [2, 3, 5][-rank:]
        for real, complex_ in zip(("f32", "f64"), COMPLEX, strict=True):
            for op in (f"FFT{form}", f"IFFT{form}"):
                yield sample(op, rand(2, *odd, dtype=complex_))
            for lengths in (even, odd):
                yield sample(f"RFFT{form}", rand(3, 3, 5, dtype=real), lengths, Tcomplex=complex_)
                yield sample(f"IRFFT{form}", rand(3, 3, 4, dtype=complex_), lengths, Treal=real)
        yield rejected(f"FFT{form}", rand(*odd[1:], dtype=COMPLEX[0]))
        yield rejected(f"RFFT{form}", rand(3, 3, 4), odd)
        yield rejected(f"IRFFT{form}", rand(3, 3, 2, dtype=COMPLEX[0]), odd)
