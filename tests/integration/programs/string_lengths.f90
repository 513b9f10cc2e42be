program string_lengths
  implicit none
  double precision :: a(40, 40), b(40, 40), c(40, 40)
  integer :: n
  integer, parameter :: sizes(3) = [4, 4, 40]
  integer :: i

  a = 1
  b = 2
  do i = 1, size(sizes)
    n = sizes(i)
    c = 0
    call dgemm('No transpose', 'Not', n, n, n, 1d0, a, 40, b, 40, 0d0, c, 40)
    if (any(c(1:n, 1:n) /= 2 * n)) error stop 'wrong product'
  end do
end program
