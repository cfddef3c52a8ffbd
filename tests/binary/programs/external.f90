! A procedure outside any module, whose symbol ends in an underscore.
subroutine halve(x)
  real :: x
  do i = 1, 1000000
    x = x / 2 + 1
  end do
end subroutine

program external
  real, volatile :: x = 1
  print *, "ready"
  flush (6)
  do j = 1, 30000
    call halve(x)
  end do
end program
