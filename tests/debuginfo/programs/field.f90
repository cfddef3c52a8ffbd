module field
  implicit none
contains
  pure function blend(left, right)
    real(8), intent(in) :: left, right
    real(8) :: blend
    blend = left * 0.25d0 + right / 3d0
  end function blend

  subroutine Smooth(cells, count)
    integer, intent(in) :: count
    real(8), intent(inout) :: cells(count)
    integer :: i
    do i = 2, count
      cells(i) = blend(cells(i - 1), cells(i))
    end do
  end subroutine Smooth
end module field

program heat
  use field
  real(8) :: cells(100)
  call random_number(cells)
  call smooth(cells, 100)
  print *, cells(100)
end program heat
