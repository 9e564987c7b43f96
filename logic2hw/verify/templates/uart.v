// What a UART wrapper must do, to the clock. The monitor sees the wrapper's ports and its core's, and drives nothing.
// Each output is an assertion, proved to be 1 at every clock for any waveform on rx and any results.
//
// The row changes only on a byte of payload, and never during an answer. The checksum's byte lies between the two, and
// takes over 9 * CLOCKS. So with a shorter latency than that, an answer holds the result of its own frame's row.
//
// A STREAMED core is instead reset by each frame's first byte, and then given the payload as words. It has room for a
// row, so it takes them all. The answer waits for its result, which stays on offer, as it is never taken.
module monitor #(
    parameter INPUTS = 1, RESULT = 1,
    parameter CLOCKS = 8,     // a bit
    parameter [6:0] KIND = 0, // in the first byte of an answer
    parameter STREAMED = 0
) (
    input clk, rx, tx,
    input [(STREAMED ? 1 : INPUTS)-1:0] x,  // into the core
    input [RESULT-1:0] result,  // out of the core
    input [6:0] s_axis_tdata,   // these are the ports of a STREAMED core
    input rst, s_axis_tvalid, m_axis_tvalid, m_axis_tready,
    output feeds_core, sends_answer, in_range
);
    localparam ROW_BYTES = (INPUTS + 6) / 7, RESULT_BYTES = (RESULT + 6) / 7;
    localparam KEPT_BYTES = STREAMED ? 1 : ROW_BYTES;

    // Receiving 8N1: a low level starts a byte, and each of its ten bits is read in its middle.
    reg [1:0] synchronizer = 2'b11;
    reg [3:0] bits_left = 0;
    reg [$clog2(CLOCKS)-1:0] to_middle = 0;
    reg [7:0] byte_in = 0;
    reg received = 0;
    wire level = synchronizer[1];
    always @(posedge clk) begin
        synchronizer <= {synchronizer[0], rx};
        received <= 0;
        if (bits_left == 0) begin
            to_middle <= CLOCKS / 2 - 1;
            if (!level) bits_left <= 10;
        end else if (to_middle != 0) begin
            to_middle <= to_middle - 1'b1;
        end else begin
            to_middle <= CLOCKS - 1;
            bits_left <= bits_left - 1'b1;
            if (bits_left == 10 && level) bits_left <= 0;  // a glitch, not a start bit
            if (bits_left == 1) received <= level;         // a stop bit is high
            else byte_in <= {level, byte_in[7:1]};
        end
    end

    // Frames: a request of the right length and checksum gets one answer, during which bytes are ignored.
    reg [7*KEPT_BYTES-1:0] row = 0;
    reg [$clog2(ROW_BYTES+2)-1:0] bytes_left = 0;
    reg [$clog2(RESULT_BYTES+2)-1:0] place = 0;
    reg [6:0] checksum = 0;
    reg answering = 0;
    wire [6:0] rotated = {checksum[5:0], checksum[6]};
    wire [7*RESULT_BYTES+6:0] answer = {result, KIND};
    wire [7*KEPT_BYTES+6:0] with_byte = {byte_in[6:0], row};
    wire sent;
    reg [6:0] value;
    integer each;
    always @* begin
        value = checksum;
        for (each = 0; each <= RESULT_BYTES; each = each + 1) if (place == each) value = answer[7*each +: 7];
    end
    always @(posedge clk) begin
        if (sent) begin
            checksum <= rotated ^ value;
            place <= place + 1'b1;
            if (place == RESULT_BYTES + 1) {place, answering} <= 0;
        end else if (received && !answering) begin
            if (byte_in[7]) begin
                bytes_left <= ROW_BYTES + 1;
                checksum <= byte_in[6:0];
            end else if (bytes_left == 1) begin
                answering <= byte_in[6:0] == checksum;
                {bytes_left, checksum} <= 0;
            end else if (bytes_left != 0) begin
                bytes_left <= bytes_left - 1'b1;
                checksum <= rotated ^ byte_in[6:0];
                row <= with_byte[7 +: 7*KEPT_BYTES];
            end
        end
    end

    // Sending 8N1: a start bit, the byte from its lowest bit, and a stop bit, each for CLOCKS.
    reg [$clog2(CLOCKS)-1:0] to_edge = 0;
    reg [8:0] bits_out = 0;
    reg line = 1;
    assign sent = answering && (!STREAMED || m_axis_tvalid) && to_edge == 0 && bits_out == 0;
    always @(posedge clk) begin
        to_edge <= to_edge == 0 ? CLOCKS - 1 : to_edge - 1'b1;
        if (sent) {bits_out, line} <= {1'b1, place == 0, value, 1'b0};
        else if (to_edge == 0 && bits_out != 0) {bits_out, line} <= {1'b0, bits_out};
        else if (to_edge == 0) line <= 1;
    end

    wire listens = received && !answering;
    if (STREAMED)
        assign feeds_core = rst == (listens && byte_in[7]) && !m_axis_tready
            && s_axis_tvalid == (listens && !byte_in[7] && bytes_left > 1) && s_axis_tdata == byte_in[6:0];
    else
        assign feeds_core = x == row[INPUTS-1:0];
    assign sends_answer = tx == line;
    assign in_range = place <= RESULT_BYTES + 1;
endmodule
