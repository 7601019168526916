from samples.making import COMPLEX, rand, rejected


def cases():
    for rank, form in enumerate(("", "2D", "3D"), 1):
        odd = [2, 3, 5][-rank:]
        yield rejected(f"FFT{form}", rand(*odd[1:], dtype=COMPLEX[0]))
        yield rejected(f"RFFT{form}", rand(3, 3, 4), odd)
        yield rejected(f"IRFFT{form}", rand(3, 3, 2, dtype=COMPLEX[0]), odd)
