public class Chase {
    static int chase(int[] next, int at) {
        for (int i = 0; i < 10000; i++)
            at = next[at];
        return at;
    }

    public static void main(String[] arguments) {
        int[] next = new int[1 << 22];
        for (int i = 0; i < next.length; i++)
            next[i] = (i * 1664525 + 1013904223) & (next.length - 1);
        int at = 0;
        for (int round = 0; round < 200000; round++) {
            at = chase(next, at);
            if (round == 200)
                System.out.println("ready");
        }
    }
}
