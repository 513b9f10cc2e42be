program everyday
    implicit none
    integer, parameter :: n = 150
    double precision :: a(n, n), b(n, n), c(n, n), w(n), work(100 * n)
    integer :: pivots(n), info, i, j
    do j = 1, n
        do i = 1, n
            a(i, j) = sin(dble(i * i + 7 * i * j + j))
        end do
    end do
    b = matmul(a, a)
    print *, sum(abs(b))
    call dsyrk('Lower', 'No transpose', n, n, 1d0, a, n, 0d0, c, n)
    call dsyev('Vectors', 'Lower', n, c, n, w, work, size(work), info)
    print *, sum(abs(w)) + info
    call dgesv(n, n, a, n, pivots, c, n, info)
    print *, sum(abs(c)) + info
end program
